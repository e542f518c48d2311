// Text and times for display. What agents and repositories write is never markup.

const ZERO_WIDTH_SPACE = "\u200b";

/** Reads the same, but `$(name)` is no icon and `[text](command:...)` is no link. */
export function inert(text: string): string {
  return text.replace(/[$\]](?=\()/g, `$&${ZERO_WIDTH_SPACE}`);
}

export function oneLine(text: string, limit: number): string {
  const characters = Array.from(text.trim().replace(/\s+/g, " "));
  const cut = characters.length > limit ? [...characters.slice(0, limit - 1), "…"] : characters;
  return cut.join("");
}

/** One inert line. */
export function brief(text: string, limit = 120): string {
  return inert(oneLine(text, limit));
}

/** For Markdown. Escaping all punctuation also keeps bare addresses from becoming links. */
export function literal(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function listing(names: string[], limit = 15): string {
  const rest = names.length > limit ? [`and ${names.length - limit} more`] : [];
  return [...names.slice(0, limit), ...rest].join("\n");
}

export function clock(time: number): string {
  return new Date(time * 1000).toLocaleTimeString("en", { timeStyle: "short", hourCycle: "h23" });
}

/** Nothing for today. The year is given only if it is not this one. */
export function day(time: number): string {
  const [date, now] = [new Date(time * 1000), new Date()];
  if (date.toDateString() === now.toDateString()) return "";
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString("en", { month: "short", day: "numeric", year });
}

export function moment(time: number): string {
  return `${day(time) || "today"} at ${clock(time)}`;
}
