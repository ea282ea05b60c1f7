// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Its network device and its file in /proc last only while /dev/tunnel is open. */
#include <linux/etherdevice.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/proc_fs.h>

#define CREATE _IO('t', 1)
#define GATHER _IOW('t', 2, struct gather)

struct part {
	u32 __user *first, *second;
};

struct gather {
	struct part __user *parts;
};

struct tunnel {
	struct proc_dir_entry *status;
	bool has_packet;
};

static ssize_t read_status(struct file *file, char __user *to, size_t size, loff_t *at)
{
	return size ? *(char *)to = 1 : 0; /* FAULT direct-access */
}

static netdev_tx_t take_packet(struct sk_buff *packet, struct net_device *dev)
{
	struct tunnel *tunnel = netdev_priv(dev);

	if (packet->protocol == htons(ETH_P_IP))
		tunnel->has_packet = true;
	dev_kfree_skb(packet);
	return NETDEV_TX_OK;
}

int *unset_counter;

static int private_ioctl(struct net_device *dev, struct ifreq *request, void __user *data,
			 int command)
{
	if (command == SIOCDEVPRIVATE + 1)
		return ++*unset_counter; /* FAULT crash */
	if (command != SIOCDEVPRIVATE + 5)
		return -EOPNOTSUPP;
	return *(u8 *)data; /* FAULT direct-access */
}

/* No comparison leads here, so the device's first calls must go on after that crash. */
static int change_mtu(struct net_device *dev, int mtu)
{
	return *unset_counter = mtu; /* FAULT crash */
}

static long create(struct file *file)
{
	static const struct net_device_ops operations = { .ndo_start_xmit = take_packet,
							  .ndo_change_mtu = change_mtu,
							  .ndo_siocdevprivate = private_ioctl };
	static const struct proc_ops status = { .proc_read = read_status };
	static unsigned int serial;
	struct net_device *dev;
	struct tunnel *tunnel;
	char name[32];

	if (file->private_data)
		return -EBUSY;
	dev = alloc_netdev(sizeof(*tunnel), "pipe%d", NET_NAME_ENUM, ether_setup);
	if (!dev)
		return -ENOMEM;
	dev->netdev_ops = &operations;
	eth_hw_addr_random(dev);
	if (register_netdev(dev)) {
		free_netdev(dev);
		return -EIO;
	}
	tunnel = netdev_priv(dev);
	snprintf(name, sizeof(name), "tunnel-%u", serial++);
	tunnel->status = proc_create(name, 0444, NULL, &status);
	file->private_data = dev;
	return 0;
}

/* Sound: it reads two buffers once each. They are one only if the caller makes them so. */
static long gather(struct gather __user *argument)
{
	struct gather request;
	struct part part;
	u32 first, second;

	if (copy_from_user(&request, argument, sizeof(request)) ||
	    copy_from_user(&part, request.parts, sizeof(part)) || get_user(first, part.first))
		return -EFAULT;
	if (first == 77)
		return -EINVAL;
	return get_user(second, part.second) ?: put_user(second, part.first);
}

static long tunnel_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	if (command == GATHER)
		return gather((void __user *)argument);
	return command == CREATE ? create(file) : -ENOTTY;
}

static ssize_t tunnel_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	struct tunnel *tunnel = file->private_data ? netdev_priv(file->private_data) : NULL;

	if (!tunnel || !tunnel->has_packet || !size)
		return -EAGAIN;
	return *(char *)to = 1; /* FAULT direct-access */
}

static int tunnel_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static int tunnel_release(struct inode *inode, struct file *file)
{
	struct net_device *dev = file->private_data;

	if (!dev)
		return 0;
	proc_remove(((struct tunnel *)netdev_priv(dev))->status);
	unregister_netdev(dev);
	free_netdev(dev);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = tunnel_open,
	.release = tunnel_release,
	.read = tunnel_read,
	.unlocked_ioctl = tunnel_ioctl,
};
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "tunnel", &operations };
module_misc_device(device);

MODULE_DESCRIPTION("Hides faults behind interfaces that come and go");
MODULE_LICENSE("GPL");
