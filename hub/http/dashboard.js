// Draws the JSON from hub/http/dashboard.c. Text reaches the page only as text nodes, because names may contain markup.

/**
 * @typedef {object} Link  From a feed to its copy, from a source to the hub, or from there to a spoke.
 * @property {string} source
 * @property {string} spoke  Empty for the link from the source, and INGEST for that from its feed.
 * @property {string} state
 * @property {boolean} diverged
 * @property {"healthy" | "busy" | "warning" | "error"} severity  Of its worst condition.
 * @property {number} concern  The higher, the worse. It rises with the severity.
 * @property {number} lag  In seconds, like every time here.
 * @property {"normal" | "warning" | "alarm"} level
 * @property {number} changes  Since the hub started.
 * @property {Load} [load]
 *
 * @typedef {{rows: number, estimate: number, table: string}} Load  The estimate is 0 if it is unknown.
 * @typedef {Link & {hub: string, walBytes?: number}} Source
 * @typedef {Link & {scn?: string}} Ingest
 * @typedef {{severity: string, kind: string, role: string | null, name: string | null, text: string,
 *     hints: string[]}} Notice
 * @typedef {{address: string, state: string}} Hub  One of two. The first is the one that serves this page.
 * @typedef {{version: string, uptime: number, summary: string, ingests: Ingest[], sources: Source[], spokes: Link[],
 *     hubs: Hub[], notices: Notice[]}} Overview
 * @typedef {[lag: number, rate: number, state: string]} Point
 * @typedef {{step: number, links: Record<string, Point[] | undefined>}} Past
 * @typedef {Record<string, string | number>} Attributes
 */

const INGEST = ":ingest";
const POLL_MS = 2000;
const TIMEOUT_MS = 8000;
const PAGE_LINKS = 8;
const SIMILAR_NOTICES = 3;
const FEWEST_POINTS = 20; // that a chart has room for, so that the first few are not stretched
/** @type {Record<string, string | undefined>} */
const TONES = {streaming: "healthy", routing: "healthy", loading: "busy", paused: "warning",
               active: "healthy", standby: "healthy", waiting: "warning", unready: "warning"};
/** @type {Record<string, string>} */
const SIGNS = {healthy: "", busy: "~", warning: "!", error: "×"}; // for readers who cannot tell the colours apart
const LARGE_CROWD = 200;

const view = {
  /** @type {Overview | undefined} */ overview: undefined,
  /** @type {Past} */ past: {step: 0, links: {}},
  /** @type {Map<string, number>} */ rates: new Map(),
  pastKey: "",
  page: 0,
  square: 0, // the one that the Tab key stops at
  /** @type {string | undefined} */ silence: undefined, // why the hub does not answer, and since when
};

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));
const filter = /** @type {HTMLInputElement} */ (byId("filter"));

/** @param {Link} link */
const keyOf = link => `${link.source}/${link.spoke}`;
/** @param {string} state */
const toneOfState = state => TONES[state] ?? "error";
/** @param {Link} link */
const toneOfLag = link => ({normal: "healthy", warning: "warning", alarm: "error"})[link.level];
/** @param {Link} link */
const stateOf = link => link.state + (link.diverged ? ", diverged" : "");

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 7200) {
    return `${(seconds / 3600).toFixed(1)} h`;
  }
  return seconds >= 120 ? `${Math.round(seconds / 60)} min` : `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
}

const count = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3}).format;

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(element, attributes, children) {
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, String(value)));
  element.append(...children);
  return element;
}

/** @typedef {(tag: string, attributes: Attributes, ...children: (Node | string)[]) => Element} Maker */
/** @type {Maker} */
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
/** @type {Maker} */
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Changes only what differs, so that selected text stays selected, an opened list stays open, and the focus stays.
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function update(parent, wanted) {
  const present = [...parent.childNodes];
  present.slice(wanted.length).forEach(node => node.remove());
  wanted.forEach((node, index) => {
    const old = present[index];
    if (old === undefined) {
      parent.appendChild(node);
    } else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) {
      updateAttributes(old, node);
      update(old, [...node.childNodes]);
    } else if (!old.isEqualNode(node)) {
      old.replaceWith(node);
    }
  });
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function updateAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null && name !== "open") {
      old.removeAttribute(name);
    } else if (value !== null && value !== old.getAttribute(name)) {
      old.setAttribute(name, value);
    }
  }
}

/** @param {Notice} notice */
function drawNotice({severity, text, hints}) {
  return html("article", {class: `notice ${severity}`}, html("p", {}, text),
              ...hints.map(hint => html("p", {class: "hint"}, hint)));
}

/** @param {Notice[]} notices */
function drawNotices(notices) {
  /** @type {Map<string, Notice[]>} */
  const groups = new Map();
  for (const notice of notices) {
    const key = `${notice.severity} ${notice.kind}`;
    groups.set(key, groups.get(key) ?? []).get(key)?.push(notice);
  }
  return [...groups.values()].map(group => {
    const rest = group.slice(SIMILAR_NOTICES);
    const more = html("details", {}, html("summary", {}, `${rest.length} more like this`),
                      html("div", {}, ...rest.map(drawNotice)));
    return html("div", {}, ...group.slice(0, SIMILAR_NOTICES).map(drawNotice), ...(rest.length > 0 ? [more] : []));
  });
}

/**
 * @param {string} subject
 * @param {Load} load
 */
function drawProgress(subject, {rows, estimate}) {
  const words = estimate > 0 ? `${count(rows)} of about ${count(estimate)} rows` :
    rows > 0 ? `${count(rows)} rows` : "waiting to begin";
  const bar = html("progress", {"aria-label": subject, ...estimate > 0 && {value: rows, max: estimate}});
  return [html("b", {}, subject), bar, html("span", {}, words)];
}

/** @param {Source} source */
const drawSnapshot = ({source, load}) =>
  load === undefined ? [] : [html("p", {class: "load busy"}, ...drawProgress(`Snapshot of ${source}`, load))];

/** @param {Link} link */
const drawSpokeLoad = ({spoke, load}) =>
  spoke === "" || load === undefined ? [] : [html("p", {class: "progress"}, ...drawProgress(load.table, load))];

/**
 * @param {{label: string, tone: string, floor: number, format: (value: number) => string}} kind  The scale reaches to
 *     `floor` at least.
 * @param {number[]} values  The last is the present one.
 * @param {string[]} states  For a strip along the bottom.
 */
function drawChart({label, tone, floor, format}, values, states) {
  const width = Math.max(values.length, FEWEST_POINTS);
  const start = width - values.length;
  const peak = Math.max(...values);
  const line = values.map((value, i) => `${start + i + 1},${(23 - 22 * value / Math.max(peak, floor)).toFixed(1)}`);
  const strip = states.flatMap((state, i) => state === states[i - 1] ? [] : [
    svg("rect", {class: toneOfState(state), x: start + i, y: 25, width: width - start - i, height: 3})]);
  return html("div", {class: `chart ${tone}`, title: `At most ${format(peak)}`},
              html("p", {}, html("span", {class: "detail"}, label), html("b", {}, format(values[values.length - 1]))),
              svg("svg", {viewBox: `0 0 ${width} 28`, preserveAspectRatio: "none"},
                  svg("polygon", {points: `${start + 1},24 ${line.join(" ")} ${width},24`}),
                  svg("polyline", {points: line.join(" ")}), ...strip));
}

/**
 * @param {Link} link
 * @param {string} detail
 */
function drawLink(link, detail) {
  const past = view.past.links[keyOf(link)] ?? [];
  const rate = view.rates.get(keyOf(link)) ?? past[past.length - 1]?.[1] ?? 0;
  /** @type {Point[]} */
  const points = [...past, [link.lag, rate, link.state]];
  const isIngest = link.spoke === INGEST;
  const lagLabel = link.level === "normal" ? "lag" : `lag ${SIGNS[toneOfLag(link)]}`;
  const title = isIngest ? `Oracle → ${link.source}` : link.spoke || link.source;
  return html("article", {class: `link ${link.severity}`, "data-link": keyOf(link)},
              html("div", {}, html("h3", {}, title), html("p", {class: "state"}, stateOf(link)),
                   html("p", {class: "detail"}, detail)),
              drawChart({label: lagLabel, tone: toneOfLag(link), floor: 5, format: duration},
                        points.map(point => point[0]), points.map(point => point[2])),
              drawChart({label: isIngest ? "applied" : "routed", tone: "busy", floor: 1,
                         format: value => `${count(value)}/s`},
                        points.map(point => point[1]), []),
              ...drawSpokeLoad(link));
}

/** @param {Link[]} links  Those that have cards, in the cards' order. */
function drawWires(links) {
  const frame = byId("topology").getBoundingClientRect();
  const hub = byId("hub").getBoundingClientRect();
  /** @param {DOMRect} box */
  const middle = box => box.top + box.height / 2 - frame.top;
  return [...document.querySelectorAll(".link")].flatMap((card, index) => {
    const link = links[index];
    if (link.spoke === INGEST) {
      return []; // a feed's changes reach the hub only through its source
    }
    const box = card.getBoundingClientRect();
    const [from, to] = link.spoke === "" ? [box, hub] : [hub, box];
    const [left, right] = [from.right - frame.left, to.left - frame.left];
    const bend = (left + right) / 2;
    const d = `M${left},${middle(from)} C${bend},${middle(from)} ${bend},${middle(to)} ${right},${middle(to)}`;
    return svg("path", {class: `${link.severity} ${["streaming", "loading"].includes(link.state) ? "" : "broken"}`, d});
  });
}

const searched = () => filter.value.trim().toLowerCase();
/** @param {string} spoke */
const isWanted = spoke => spoke.toLowerCase().includes(searched());

/**
 * Fractions of a second do not count, so that the cards of healthy spokes stay in their places.
 * @param {Link} left
 * @param {Link} right
 */
const compareWorstFirst = (left, right) => right.concern - left.concern || Math.floor(right.lag) - Math.floor(left.lag);

/** @param {Overview} overview */
function chooseSpokes({spokes}) {
  /** @param {Link} link */
  const isNamed = link => Number(link.spoke.toLowerCase() === searched());
  const wanted = spokes.filter(link => isWanted(link.spoke));
  wanted.sort((left, right) => isNamed(right) - isNamed(left) || compareWorstFirst(left, right));
  view.page = Math.max(Math.min(view.page, Math.ceil(wanted.length / PAGE_LINKS) - 1), 0);
  const first = view.page * PAGE_LINKS;
  return {first, total: wanted.length, links: wanted.slice(first, first + PAGE_LINKS)};
}

/**
 * The cards to the left of the hub. A feed stands above its source.
 * @param {Overview} overview
 */
function chooseOrigins({ingests, sources}) {
  const cards = [
    ...ingests.map(link => ({link, detail: link.scn === undefined ? "" : `SCN ${link.scn}`})),
    ...sources.map(link => ({link, detail: link.walBytes === undefined ? "" : `${size(link.walBytes)} WAL held`}))];
  const names = [...sources, ...ingests].map(link => link.source);
  return cards.sort((left, right) => names.indexOf(left.link.source) - names.indexOf(right.link.source));
}

/** @param {Link[]} links */
function drawCrowd(links) {
  view.square = Math.max(Math.min(view.square, links.length - 1), 0);
  byId("crowd").hidden = links.length === 0;
  byId("crowd").classList.toggle("large", links.length > LARGE_CROWD);
  update(byId("crowd"), links.map((link, index) => {
    const label = `${link.spoke}: ${stateOf(link)}` + (link.level === "normal" ? "" : `, lag ${link.level}`);
    return html("button", {type: "button", class: link.severity, title: label, "aria-label": label,
                           "aria-pressed": String(link.spoke === filter.value), "data-spoke": link.spoke,
                           tabindex: index === view.square ? 0 : -1}, SIGNS[link.severity]);
  }));
}

/** @param {KeyboardEvent} event */
function moveInCrowd(event) {
  const squares = [...byId("crowd").querySelectorAll("button")];
  const columns = squares.filter(square => square.offsetTop === squares[0].offsetTop).length;
  /** @type {Record<string, number | undefined>} */
  const steps = {ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -view.square,
                 End: squares.length - 1 - view.square};
  const step = steps[event.key];
  if (step !== undefined && !event.altKey) {
    event.preventDefault();
    squares[view.square + step]?.focus();
  }
}

/** @param {Hub} hub */
const drawOtherHub = ({address, state}) =>
  html("div", {id: "other-hub", class: toneOfState(state), title: address},
       html("p", {class: "detail"}, "other hub"), html("p", {class: "state"}, state));

/** @param {Overview} overview */
function drawTopology(overview) {
  const {sources, spokes} = overview;
  const origins = chooseOrigins(overview);
  const {first, total, links} = chooseSpokes(overview);
  const hubState = sources.find(source => source.hub !== "routing")?.hub ?? "routing";
  const points = Math.max(FEWEST_POINTS, ...Object.values(view.past.links).map(past => past?.length ?? 0));
  const part = total > PAGE_LINKS ? `${first + 1} to ${first + links.length} of ${total}, the worst first; ` : "";

  byId("shown").textContent = total === 0 && spokes.length > 0 ? "No spoke matches" :
    `${part}charts show the last ${duration(points * view.past.step)}`;
  byId("previous").hidden = byId("next").hidden = total <= PAGE_LINKS;
  drawCrowd(spokes.length > PAGE_LINKS ? spokes : []);
  update(byId("sources"), origins.map(({link, detail}) => drawLink(link, detail)));
  update(byId("spokes"), links.map(link => drawLink(link, sources.length > 1 ? `from ${link.source}` : "")));
  byId("hub").hidden = filter.hidden = sources.length === 0;
  byId("hub").className = toneOfState(hubState);
  update(byId("hub"), [html("h3", {}, "hub"), html("p", {class: "state"}, hubState),
                       ...overview.hubs.slice(1).map(drawOtherHub)]);
  update(byId("wires"), drawWires([...origins.map(origin => origin.link), ...links]));
}

function drawHeader() {
  const {overview, silence} = view;
  const worst = overview?.notices[0]?.severity ?? "note";
  const tone = silence !== undefined ? "error" : worst === "note" ? "healthy" : worst;
  const alert = silence !== undefined ? "error: hub down" : tone;
  document.title = tone === "healthy" ? "trailhub" : `(${alert}) trailhub`;
  byId("summary").className = tone;
  update(byId("summary"), [new Text(silence !== undefined ? "The hub does not answer" : overview?.summary)]);
  byId("about").textContent =
    overview === undefined || silence !== undefined ? "" : `${overview.version}, up for ${duration(overview.uptime)}`;
  byId("silence").hidden = silence === undefined;
  update(byId("silence"), [new Text(silence)]);
}

function draw() {
  const {overview} = view;
  drawHeader();
  if (overview === undefined) {
    return;
  }
  // The search is for spokes. What is wrong with a source or the hub concerns each of them.
  const notices = overview.notices.filter(({role, name}) => role !== "spoke" || isWanted(name ?? ""));
  update(byId("notices"), drawNotices(notices));
  update(byId("loads"), overview.sources.flatMap(drawSnapshot));
  drawTopology(overview);
}

/**
 * @param {string} path
 * @returns {Promise<unknown>}
 */
async function ask(path) {
  const deadline = new AbortController();
  setTimeout(() => deadline.abort(), TIMEOUT_MS);
  const response = await fetch(path, {signal: deadline.signal});
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response.json();
}

/** Asks only for the links that are shown, and only when those or their history may have changed. */
async function refreshPast() {
  const {overview} = view;
  if (overview !== undefined) {
    const links = [...chooseSpokes(overview).links, ...overview.ingests, ...overview.sources].map(keyOf).join(",");
    const key = `${links} ${Math.floor(overview.uptime / 5)}`;
    if (key !== view.pastKey) {
      view.past = /** @type {Past} */ (await ask(`history.json?${links}`));
      view.pastKey = key;
    }
  }
}

/** @param {{ingests: Link[], sources: Link[], spokes: Link[]}} overview */
const linksOf = ({ingests, sources, spokes}) => [...ingests, ...sources, ...spokes];

/** @param {Overview} overview */
function take(overview) {
  const before = view.overview ?? {uptime: Infinity, ingests: [], sources: [], spokes: []};
  const counts = new Map(linksOf(before).map(link => [keyOf(link), link.changes]));
  const seconds = overview.uptime - before.uptime;
  view.rates = new Map(seconds <= 0 ? [] : linksOf(overview).map(
    link => [keyOf(link), Math.max(link.changes - (counts.get(keyOf(link)) ?? link.changes), 0) / seconds]));
  view.overview = overview;
}

async function poll() {
  try {
    take(/** @type {Overview} */ (await ask("overview.json")));
    await refreshPast();
    view.silence = undefined;
  } catch (cause) {
    view.silence ??= `The hub has not answered since ${new Date().toLocaleTimeString()}, so this page is ` +
      `out of date. Is it running? (${cause})`;
  }
  setTimeout(poll, POLL_MS);
  draw();
}

/** @param {number} page */
function turnTo(page) {
  view.page = page;
  draw();
  refreshPast().then(draw, draw); // the next poll reports a failure
}

filter.addEventListener("input", () => turnTo(0));
byId("previous").addEventListener("click", () => turnTo(view.page - 1));
byId("next").addEventListener("click", () => turnTo(view.page + 1));
byId("crowd").addEventListener("click", ({target}) => {
  const spoke = target instanceof HTMLElement ? target.dataset.spoke : undefined;
  if (spoke !== undefined) {
    filter.value = filter.value === spoke ? "" : spoke;
    turnTo(0);
  }
});
byId("crowd").addEventListener("keydown", moveInCrowd);
byId("crowd").addEventListener("focusin", ({target}) => {
  const squares = [...byId("crowd").querySelectorAll("button")];
  view.square = squares.findIndex(square => square === target);
  squares.forEach((square, index) => square.setAttribute("tabindex", index === view.square ? "0" : "-1"));
});
window.addEventListener("resize", draw);
poll();
