"""Google Cloud Firestore, in which libraries of procedures can be kept."""
