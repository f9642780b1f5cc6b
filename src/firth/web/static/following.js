// Keeps a page up with the server, also through a server that is slow, stopped or started again.

import { Refusal, TIME_OUT, call, isTimeOut, reasonOf, signInIfNeeded } from "./api.js";
import { say } from "./dom.js";

const PAUSE = 90;
const SLOW = 500;
const RETRY = 1_000;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Marks `area` as waiting if `work` is slow, so that what it shows doesn't pass for current. */
export async function whileWaiting(area, work) {
  const timer = setTimeout(() => (area.ariaBusy = true), SLOW);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    area.ariaBusy = null;
  }
}

/** Runs `check` for ever, `delay()` apart, and says at the top of the page while it fails. */
export async function keepChecking(check, delay) {
  let isSignedIn = false;
  for (;;) {
    try {
      if (!isSignedIn) await signInIfNeeded();
      isSignedIn = true;
      await check();
      say("#trouble", "");
    } catch (error) {
      say("#trouble", `${reasonOf(error)} This page keeps trying.`);
    }
    await sleep(delay());
    if (document.hidden) await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
  }
}

/**
 * Returns `ask(question)`, which keeps `show(reply, question)` up with the latest question: a
 * `path` with the options of `call`. One call is under way at a time, so fast typing never piles
 * work on the server and replies can't overtake each other. With no question it shows null. A
 * failure shows `{ unknown: reason }`, and unless the server refused, the question is put again.
 * While `area` shows the answer to an earlier question, it has the class `behind`.
 */
export function follower(area, show) {
  let [wanted, answered, settled] = ["null", "null", "null"];
  let patience = TIME_OUT;
  let busy = false;

  /** Returns whether the question is settled. */
  async function put(question) {
    let [reply, isSettled] = [null, true];
    try {
      reply = question && (await whileWaiting(area, call(question.path, { ...question, patience })));
      patience = TIME_OUT;
    } catch (error) {
      isSettled = error instanceof Refusal;
      reply = { results: [], unknown: isSettled ? error.message : "No answer yet. Trying again…" };
      if (isTimeOut(error)) patience *= 2; // the question may just be a hard one
    }
    show(reply, question);
    answered = JSON.stringify(question);
    area.classList.toggle("behind", wanted !== answered);
    return isSettled;
  }

  async function catchUp() {
    busy = true;
    while (wanted !== settled) {
      const asked = wanted;
      settled = (await put(JSON.parse(asked))) ? asked : undefined;
      await sleep(settled ? PAUSE : RETRY);
    }
    busy = false;
  }

  return (question) => {
    wanted = JSON.stringify(question || null);
    area.classList.toggle("behind", wanted !== answered);
    if (!busy) catchUp();
  };
}
