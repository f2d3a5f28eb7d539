/* The numbers of GpuInfo's fields, and the keys by which our recorder says what the kernel calls each GPU. */
#pragma once

enum { GPU_INFO_PACKET = 128 };
enum { INFO_GPUS = 1 };
enum { INFO_NAME = 1, INFO_VENDOR, INFO_MODEL, INFO_ARCHITECTURE, INFO_UUID, INFO_EXTRA, INFO_PCI_BDF };
enum { EXTRA_KEY = 1, EXTRA_VALUE };

#define LISTED_DEVICE_KEY "kernel_device" /* such as "0000:03:00.0" or "fb000000.gpu" */
#define LISTED_DRIVER_KEY "kernel_driver"
#define LISTED_CARD_KEY "kernel_card" /* such as "card1" */
