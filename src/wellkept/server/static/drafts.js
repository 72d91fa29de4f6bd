// Edits that are not saved yet. They last as long as the page, wherever the reader goes in it.

export const drafts = new Map();

export const forgetDrafts = () => drafts.clear();

addEventListener("beforeunload", (event) => {
  if (drafts.size) event.preventDefault();
});
