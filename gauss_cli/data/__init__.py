"""From tables and pixels to the arrays that models take, and back."""
