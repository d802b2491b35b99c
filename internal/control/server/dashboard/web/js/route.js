// All that a view shows follows from the address, "#/VIEW?PARAMETERS", so that any view can be linked to.

/** @typedef {Record<string, string | number | null>} Parameters */

export function route() {
  const [, name = "", query = ""] = /^#\/([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { name: name || "overview", query: new URLSearchParams(query) };
}

/** @param {string} name */
export function parameter(name) {
  return route().query.get(name) ?? "";
}

/** The address of a view. Empty parameters are left out. @param {string} view @param {Parameters} parameters */
export function to(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString().replaceAll("%2F", "/");
  return `#/${view}${query && "?"}${query}`;
}

/** The address of this view, with some parameters changed. @param {Parameters} changes */
export function here(changes) {
  const { name, query } = route();
  return to(name, { ...Object.fromEntries(query), ...changes });
}
