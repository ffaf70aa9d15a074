// Draws the API's reference. The page that ships with Swagger UI has inline code, which the security policy forbids.

const main = document.querySelector("[data-schema]");
// Swagger UI puts a link inside each button, where a screen reader cannot make sense of it.
const unlinked = ({ React }) => ({ components: { DeepLink: ({ text }) => React.createElement("span", null, text) } });
SwaggerUIBundle({ url: main.dataset.schema, domNode: main, deepLinking: true, docExpansion: "none", filter: true, plugins: [unlinked] });

const dark = matchMedia("(prefers-color-scheme: dark)");
const shade = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", shade);
shade();
