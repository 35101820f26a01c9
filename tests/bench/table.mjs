// Takes samples in turn, and prints them against their goals.

const quantile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.round((samples.length - 1) * share)];
export const median = (samples) => quantile(samples, 0.5);
const short = (value) => (Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3));

export const each = (names, make) => Object.fromEntries(names.map((name) => [name, make(name)]));

/** Runs each trial once a round, so that a busy moment falls on all alike. The first round only warms up. */
export async function inTurn(rounds, trials) {
  const names = Object.keys(trials);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    // Nor does one always follow the same other, and pay for what that left behind.
    for (const name of round % 2 === 0 ? names : names.toReversed()) {
      const value = await trials[name]();
      if (round > 0) samples[name].push(value);
    }
  }
  return samples;
}

export function show(title, unit, samples) {
  console.log(`\n${title}`);
  for (const [name, values] of Object.entries(samples)) {
    const spread = values.length > 1 ? `  (quartiles ${short(quantile(values, 0.25))} to ${short(quantile(values, 0.75))}, ${values.length} samples)` : '';
    console.log(`  ${name.padEnd(22)}${short(median(values)).padStart(8)} ${unit}${spread}`);
  }
}

export function judge(what, value, { most, least }) {
  const holds = most === undefined ? value >= least : value <= most;
  console.log(`  ${holds ? 'holds ' : 'MISSED'}  ${what}: ${short(value)}, goal ${most === undefined ? `at least ${least}` : `at most ${Number(short(most))}`}`);
}

/** Judges the ratio of Cordon's median to a peer's. Without a goal, it only prints it. */
export function compare(samples, peer, goal, name = 'Cordon') {
  const ratio = () => median(samples[name]) / median(samples[peer]);
  if (samples[peer] && goal) judge(`${name} / ${peer}`, ratio(), goal);
  else if (samples[peer]) console.log(`          ${name} / ${peer}: ${short(ratio())}`);
  else console.log(`  not measured: ${peer}`);
}
