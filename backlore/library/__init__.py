"""Looking after what is stored: selecting, erasing, tidying, checking and moving it."""
