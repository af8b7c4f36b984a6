"""The bicycle task's rules (`ride`), and the skills that apply them in a tree (`riding`)."""
