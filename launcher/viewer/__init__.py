"""The debugger: a run in the browser, live or replayed, and a live tree in the terminal."""
