"""The token viewer: `pieces` lays an encoding over its text, and the other modules draw that."""
