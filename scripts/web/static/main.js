// Starts the page, and switches between the game in play, a review and the dialogs.

import { showAdvice } from "./advice.js";
import { connect, reload, table } from "./connection.js";
import { focusNext, watchInput } from "./focus.js";
import { tell } from "./message.js";
import { newsSince } from "./news.js";
import { byId, closeDialogs } from "./page.js";
import { ignoreRepeats } from "./repeats.js";
import { closeReview, isReviewing, openReview, setUpReview } from "./review.js";
import { openSaved } from "./saved.js";
import { openSetup } from "./setup.js";
import { pauseAgents, setUpTable, showTable } from "./table.js";
import { setUpTabs } from "./tabs.js";

const report = ({ message }) => tell(message);
const review = (saved) => openReview(saved).then(() => isReviewing() && pauseAgents(), report);
const listGames = () => openSaved(review).catch(report);
const pickGame = () => openSetup().catch(report);

function onTable(cause) {
  const chosen = cause === "new" || cause === "carry-on";
  if (chosen) closeReview();
  if (!isReviewing()) showTable(cause);
  if (chosen || cause === "again") {
    scrollTo(0, 0);
    focusNext();
  }
}

/** A review does not depend on the table, and a tab that watches agents expects the game to move on. */
async function onCatchUp(old, wasRefused) {
  const isWatching = old?.waiting_for === "agent" && old.game_id === table?.game_id;
  if (!wasRefused && (isReviewing() || isWatching)) return;
  if (!table) await (old.saved_as ? listGames() : pickGame());
  tell(await newsSince(old, wasRefused));
}

/** With nothing else on the page, the reason stays. */
function showLockedOut({ message }) {
  byId("locked-out").textContent = message;
  for (const button of document.querySelectorAll("header button")) button.hidden = true;
}

ignoreRepeats();
watchInput();
setUpTabs(showAdvice);
setUpTable();
setUpReview();
for (const button of document.querySelectorAll("[data-close]")) button.onclick = closeDialogs;
byId("new").onclick = pickGame;
byId("open-saved").onclick = byId("setup-saved").onclick = listGames;
byId("review").onclick = () => review(table.saved_as);
byId("close-review").onclick = () => {
  closeReview();
  tell();
  showTable(); // At once, since the server may not answer.
  reload().then(() => table || listGames(), report);
};
connect(onTable, onCatchUp).then(() => table || pickGame(), showLockedOut);
