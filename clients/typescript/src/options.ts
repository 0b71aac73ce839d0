/** JavaScript ignores a misspelt key, which could leave a tool with no approval or a connection with no TLS. */
export function checkKeys(owner: string, given: object, known: readonly string[]): void {
  for (const key of Object.keys(given)) {
    if (!known.includes(key)) {
      throw new TypeError(`${owner} has no option "${key}"; its options are ${known.join(", ")}`);
    }
  }
}
