"""The tuning and history reports, each as HTML, JSON and Markdown."""
