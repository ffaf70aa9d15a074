// Keeps a [data-socket] element in step with its job: htmx fetches it anew as events arrive, and
// the page reloads when there is a verdict or the job ends.
// A socket that drops asks again from the last event it saw.

const ENDED = 1000;
const FORBIDDEN = 4403;
const REFRESH_MS = 200;
const PAUSE_PER_FETCH = 10;
const LONGEST_PAUSE_MS = 10_000;

function follow(element) {
  let seen = Number(element.dataset.after);
  let failures = 0;
  let stale = false;
  let busy = false;
  let pause = REFRESH_MS;
  let asked = 0;

  // A busy server answers slowly, and is then asked less often.
  function refetch() {
    if (busy || !stale) return;
    busy = true;
    setTimeout(() => {
      stale = false;
      asked = performance.now();
      element.dispatchEvent(new Event("job-event"));
    }, pause);
  }

  element.addEventListener("htmx:afterRequest", ({ target }) => {
    if (target !== element) return;
    pause = Math.min(Math.max(REFRESH_MS, PAUSE_PER_FETCH * (performance.now() - asked)), LONGEST_PAUSE_MS);
    busy = false;
    refetch();
  });

  function connect() {
    const url = new URL(`${element.dataset.socket}?after=${seen}&batched=1`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url);
    socket.onopen = () => (failures = 0);
    socket.onmessage = ({ data }) => {
      const events = JSON.parse(data);
      seen = events.at(-1).number;
      if (events.some(({ kind }) => kind === "decided")) location.reload();
      stale = true;
      refetch();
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
