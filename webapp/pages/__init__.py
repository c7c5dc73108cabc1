"""One module for each subject. The app registers the `blueprint` of each."""
