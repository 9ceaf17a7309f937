"""Runs Khronos's deqp-vk on a Vulkan driver. See docs/cts.md."""
