/**
 * The first index from `low` whose value is at least `wanted`, or `high`. It gallops: most answers are near.
 * @param {ArrayLike<number>} sorted
 * @param {number} wanted
 */
export function firstAtLeast(sorted, wanted, low = 0, high = sorted.length) {
  for (let stride = 1; low + stride < high; stride *= 4) {
    if (sorted[low + stride] >= wanted) high = low + stride;
    else low += stride;
  }
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}
