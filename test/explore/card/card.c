// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Its probe wants a signature, a reset that ends, ports and firmware. It needs a parameter to load.
 */
#include <linux/delay.h>
#include <linux/firmware.h>
#include <linux/interrupt.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>

enum {
	SIGNATURE = 0x00,
	STATUS = 0x04,
	CAUSE = 0x08,
	CHANNEL = 0x0c
};
#define READY BIT(9)
#define OVERRUN 0x41

static char *role;
module_param(role, charp, 0);
static int unrelated;
module_param(unrelated, int, 0);

static void __iomem *registers;
static u32 *ring;
static u8 counts[4];

static noinline u32 read_register(unsigned int offset)
{
	return readl(registers + offset);
}

static irqreturn_t on_interrupt(int irq, void *device)
{
	int past = sizeof(counts);

	OPTIMIZER_HIDE_VAR(past);
	if (read_register(CAUSE) == OVERRUN && READ_ONCE(ring[1]) == 0xd0d0)
		WRITE_ONCE(counts[past], 1); /* FAULT out-of-bounds */
	return IRQ_HANDLED;
}

static ssize_t count_of_channel(struct file *file, char __user *to, size_t size, loff_t *at)
{
	return -READ_ONCE(counts[read_register(CHANNEL) & 7]); /* LIE out-of-bounds */
}

static const struct file_operations operations = { .owner = THIS_MODULE, .read = count_of_channel };
static struct miscdevice node = { MISC_DYNAMIC_MINOR, "card", &operations };

/* Returns its size. */
static long load_firmware(struct pci_dev *device, const char *name)
{
	const struct firmware *firmware;
	long result = request_firmware(&firmware, name, &device->dev) ?: firmware->size;

	if (result >= 0)
		release_firmware(firmware);
	return result;
}

static int probe(struct pci_dev *device, const struct pci_device_id *id)
{
	dma_addr_t address;
	int tries = 100;

	if (!(pci_resource_flags(device, 0) & IORESOURCE_IO))
		return -ENODEV;
	registers = devm_ioremap(&device->dev, pci_resource_start(device, 1), PAGE_SIZE);
	if (!registers || read_register(SIGNATURE) >> 8 != 0xca4d17)
		return -ENODEV;
	while (!(read_register(STATUS) & READY) && --tries)
		msleep(100);
	if (!tries || inb(pci_resource_start(device, 0) + 2) != 0x5a)
		return -ETIMEDOUT;
	if (IS_ENABLED(CONFIG_FW_LOADER) &&
	    (load_firmware(device, "needed") != 0x1b00 || load_firmware(device, "optional") >= 0))
		return -EINVAL;
	ring = dmam_alloc_coherent(&device->dev, PAGE_SIZE, &address, GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	return devm_request_irq(&device->dev, device->irq, on_interrupt, 0, "card", device)
		       ?: misc_register(&node);
}

static void remove(struct pci_dev *device)
{
	misc_deregister(&node);
}

static const struct pci_device_id ids[] = { { PCI_DEVICE(0xabcd, 0x0043) }, {} };
MODULE_DEVICE_TABLE(pci, ids);
static struct pci_driver driver = {
	.name = "card", .id_table = ids, .probe = probe, .remove = remove
};

static int __init start(void)
{
	return role && !strcmp(role, "primary") ? pci_register_driver(&driver) : -EINVAL;
}
module_init(start);

static void __exit stop(void)
{
	pci_unregister_driver(&driver);
}
module_exit(stop);

MODULE_DESCRIPTION("A card that is hard to start");
MODULE_LICENSE("Dual MIT/GPL");
