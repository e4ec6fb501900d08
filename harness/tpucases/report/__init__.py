"""What a run or a comparison is shown as: web pages, Markdown, JUnit XML and terminal tables."""
