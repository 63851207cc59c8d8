// The part of the URL after #, which says all that the page is showing: #ranges?keyspace=a.

export function address() {
  const [view, query] = location.hash.slice(1).split(/\?(.*)/);
  return { view, query: new URLSearchParams(query) };
}

/**
 * @param {string} view
 * @param {Record<string, string | number>} parameters Those that are empty or zero are left out.
 */
export function href(view, parameters) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value).map(([name, value]) => [name, String(value)])));
  return `#${view}${query && "?" + query}`;
}

/**
 * Returns the present address, with some parameters changed.
 * @param {Record<string, string | number>} changes
 */
export function hrefWith(changes) {
  const { view, query } = address();
  return href(view, { ...Object.fromEntries(query), ...changes });
}
