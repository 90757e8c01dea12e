"""What a run shows to people: summaries, plots and the HTML page."""
