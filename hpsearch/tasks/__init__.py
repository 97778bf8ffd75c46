"""What gets trained. Only this package imports torch and nltk."""
