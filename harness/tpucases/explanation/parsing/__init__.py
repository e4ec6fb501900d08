"""From clean text to the errors that it reports, and to the one that ended the job."""
