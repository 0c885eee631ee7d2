"""The true rate behind the labels of an imperfect test or judge."""
