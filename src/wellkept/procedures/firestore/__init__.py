"""The backend for libraries in Firestore. Other programs may share its collections."""
