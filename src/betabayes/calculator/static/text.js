// Measurement and wrapping of text, which SVG does not provide.

// In rem. The font sizes and weight must match chart.css.
export const FONT_SIZES = { tick: 0.82, detail: 0.85, title: 0.92, label: 0.88 };
export const BOLD = 700;
export const LINE_HEIGHT = 1.25;

const canvasContext = document.createElement("canvas").getContext("2d");
const segmenter = new Intl.Segmenter();

export function measureText(text, fontSize, fontWeight = 400) {
  canvasContext.font = `${fontWeight} ${fontSize}px system-ui, sans-serif`;
  return canvasContext.measureText(text).width;
}

// Returns lines of at most `maxWidth` pixels. A word that is wider than that is broken.
export function wrapText(text, maxWidth, fontSize, fontWeight) {
  const fitsWidth = (line) => measureText(line.trimEnd(), fontSize, fontWeight) <= maxWidth;
  if (fitsWidth(text)) return [text];
  const splitWord = (word) => (fitsWidth(word) ? [word] : Array.from(segmenter.segment(word), ({ segment }) => segment));
  const lines = [""];
  for (const token of text.split(/(?<= )/).flatMap(splitWord)) {
    if (!lines.at(-1) || fitsWidth(lines.at(-1) + token)) lines[lines.length - 1] += token;
    else lines.push(token);
  }
  return lines;
}
