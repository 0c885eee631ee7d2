// Web storage, which a browser may deny or fill up. The page then works without it.

export function loadValue(storageName, key) {
  try {
    return JSON.parse(window[storageName].getItem(`betabayes.${key}`));
  } catch {
    return null;
  }
}

export function saveValue(storageName, key, value) {
  try {
    window[storageName].setItem(`betabayes.${key}`, JSON.stringify(value));
  } catch {
    // The value lasts until the page is reloaded.
  }
}
