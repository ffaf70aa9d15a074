// Keeps a [data-socket] element in step with its job: htmx fetches it anew as events arrive, and
// the page reloads when there is a verdict or the job ends.
// A socket that drops asks again from the last event it saw.

const ENDED = 1000;
const FORBIDDEN = 4403;
const REFRESH_MS = 200;

function follow(element) {
  let seen = Number(element.dataset.after);
  let failures = 0;
  let refresh = null;

  function connect() {
    const url = new URL(`${element.dataset.socket}?after=${seen}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url);
    socket.onopen = () => (failures = 0);
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      seen = event.number;
      if (event.kind === "decided") location.reload();
      refresh ??= setTimeout(() => {
        refresh = null;
        element.dispatchEvent(new Event("job-event"));
      }, REFRESH_MS);
    };
    socket.onclose = ({ code }) => {
      if (code === ENDED || code === FORBIDDEN) setTimeout(() => location.reload(), REFRESH_MS);
      else setTimeout(connect, Math.min(250 * 2 ** failures++, 10_000));
    };
  }

  let open = [];
  element.addEventListener("htmx:beforeSwap", () => {
    open = [...element.querySelectorAll("[data-keep-open][open]")].map((details) => details.id);
  });
  element.addEventListener("htmx:afterSwap", () => {
    for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  });
  connect();
}

document.querySelectorAll("[data-socket]").forEach(follow);
