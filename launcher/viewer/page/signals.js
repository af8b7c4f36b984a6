// Reading a film's signals at any time.

/** Events' times are stored with seven figures, so a sample this much later counts as simultaneous. */
const slack = time => 2e-6 + 2e-7 * time;

/** The index of the last of some rising times that is not after `time`, or −1. */
export function indexAt(times, time) {
  let low = 0, high = times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time + slack(time)) low = middle + 1; else high = middle;
  }
  return low - 1;
}

/** One signal's value at a time. It is NaN before the first sample, and where one is missing. */
export function valueAt({ times, values, held }, time) {
  const index = indexAt(times, time), value = values[index] ?? NaN;
  if (held || index < 0 || index === times.length - 1) return value;
  const share = Math.max(time - times[index], 0) / (times[index + 1] - times[index]);
  return value + share * ((values[index + 1] ?? value) - value);
}

/** Each signal of a film on its own: its group's fields, with one `column` and its `values`. */
export const signalsOf = film => film.signals.flatMap(group =>
  group.columns.map((column, n) => ({ ...group, column, values: group.values[n] })));
