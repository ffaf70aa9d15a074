from operations.api import attention, data, instance, notifications

urlpatterns = [*attention.urlpatterns, *data.urlpatterns, *instance.urlpatterns, *notifications.urlpatterns]
