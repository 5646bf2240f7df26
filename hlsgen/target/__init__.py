"""What a kernel is compiled for, and what each operation costs there."""
