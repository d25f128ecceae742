"""Training the scout. Nothing else imports torch."""
