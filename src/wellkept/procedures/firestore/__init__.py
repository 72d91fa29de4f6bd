"""Libraries that are kept in Firestore, beside any agent that uses the same collections."""
