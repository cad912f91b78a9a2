"""The minimum media count for a retention target, in Hanoi and other schemes. The entry point is `search`."""
