"""Small linear classifiers that tell what a sentence does, such as disclose a fact or chat."""
