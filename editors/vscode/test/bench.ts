/** Streams into a chat of 5,000 items, and reports how long the view was blocked at a time. */
import { measureStream, openLongChat, scrollToStart } from "./support/longChat";
import { withWindow } from "./support/suite";

const ITEMS = 5000;

void withWindow({}, async (window) => {
  await openLongChat(window, ITEMS);
  await scrollToStart(window);
  await window.button("Scroll to the end").click();
  const { characters, messages, overhead, blocks, rows } = await measureStream(window, 200, 0.002);
  console.log(`${characters} characters in ${messages} messages, into ${ITEMS} items, all of them loaded`);
  console.log(`Rows in the DOM: ${rows}. Most bytes in a message beside its text: ${overhead}.`);
  console.log(`Blocks of over 50 ms: ${blocks.length ? blocks.map(Math.round).join(", ") : "none"}.`);
});
