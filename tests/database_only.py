"""With `-p tests.database_only`, pytest runs only the tests that use the database."""


def pytest_collection_modifyitems(config, items):
    def uses_database(item):
        return bool({"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db"))

    config.hook.pytest_deselected(items=[item for item in items if not uses_database(item)])
    items[:] = filter(uses_database, items)
