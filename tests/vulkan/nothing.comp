#version 450
// A compute shader that does nothing.
void main() {}
