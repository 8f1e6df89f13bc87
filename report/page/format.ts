// Numbers as text.

function withPrefix(value: number, unit: string): string {
  return (
    d3
      .format(".3~s")(value)
      .replace(/([a-zA-Zµ]?)$/, " $1") + unit
  );
}

export const plain = d3.format(".6~g");
export const percent = (share: number): string => d3.format(share < 0.1 ? ".1%" : ".0%")(share);
export const bytes = (count: number): string => withPrefix(Math.round(count), "B");
export const rate = (bits: number): string => withPrefix(Math.round(bits), "bit/s");
export const seconds = (time: number): string =>
  time >= 1 ? `${d3.format(",.5~r")(time)} s` : withPrefix(time, "s");
export const counted = (count: number, noun: string): string =>
  `${d3.format(",")(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
export const joules = (energy: number): string => withPrefix(energy, "J");

/** The margin has two digits, and the mean ends at the same place. */
export function withMargin(mean: number, margin: number | null): string {
  if (margin === null || margin <= 1e-6 * Math.abs(mean))
    return plain(mean) + (margin === null ? "" : " ± 0");
  const place = Math.floor(Math.log10(margin)) - 1;
  return [mean, margin]
    .map((value) => (Math.round(value / 10 ** place) * 10 ** place).toFixed(Math.max(-place, 0)))
    .join(" ± ");
}
