"""Cross builds, and running them under QEMU or on a device."""
