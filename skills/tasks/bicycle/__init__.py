"""The bicycle task's rules (`ride`, `guidance`), and the skills that apply them (`riding`)."""
