"""The fast backend. Nothing outside this folder uses a library's private names."""
