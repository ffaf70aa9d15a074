// Draws the API's reference. The page that ships with Swagger UI has inline code, which the security policy forbids.

const main = document.querySelector("[data-schema]");
SwaggerUIBundle({ url: main.dataset.schema, domNode: main, deepLinking: true, docExpansion: "none", filter: true });
document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);
