#!/bin/sh
# Builds the guest of "make test-vm" in a folder: kernel, initrd and disk.img. It is this machine's release of Debian, from its apt sources.
set -eu
out=$1
PATH=$PATH:/usr/sbin
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
work=$out/work
rm -rf "$work"
mkdir -p "$work/root"
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2016 # These are apt's variables.
apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' "Codename: $release" | sort -u >"$work/sources.list"
if [ ! -s "$work/sources.list" ]; then
	echo "apt knows no source of Debian $release. Run this on Debian, after apt-get update." >&2
	exit 1
fi

# A second disk brings the programs and the keys of each test to /usr/local.
configure='
echo guest >/etc/hostname
echo "127.0.0.1 localhost guest" >/etc/hosts
: >/etc/resolv.conf
printf "%s\n" "/dev/vda / ext4 defaults" "/dev/vdb /usr/local ext4 ro" >/etc/fstab
printf "%s\n" "HostKey /usr/local/host_key" "AuthorizedKeysFile /usr/local/authorized_keys" "StrictModes no" "MaxSessions 100" \
	>/etc/ssh/sshd_config.d/guest.conf
rm /etc/ssh/ssh_host_*
printf "%s\n" "[Match]" "Name=eth0" "[Network]" "Address=10.0.2.15/24" >/etc/systemd/network/guest.network
systemctl enable systemd-networkd.service
systemctl disable containerd.service
useradd --create-home --uid 1000 user
systemctl mask timers.target getty.target e2scrub_reap.service podman-auto-update.service podman-restart.service podman.socket podman.service'
mmdebstrap --mode=unshare --variant=apt --format=tar \
	--include=linux-image-cloud-amd64,systemd-sysv,dbus-user-session,openssh-server,procps,iproute2 \
	--include=bubblewrap,runc,podman,uidmap,fuse-overlayfs,busybox-static \
	--include=containerd,containernetworking-plugins,iptables,dnsmasq-base \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	--essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d" && echo MODULES=list >"$1/etc/initramfs-tools/conf.d/guest"' \
	--essential-hook='mkdir -p "$1/usr/share/initramfs-tools/modules.d"' \
	--essential-hook='printf "%s\n" virtio_pci virtio_blk virtio_net ext4 >"$1/usr/share/initramfs-tools/modules.d/guest"' \
	--customize-hook="chroot \"\$1\" sh -ec '$configure'" \
	"$release" - "$work/sources.list" >"$work/root.tar"

# fakeroot carries the files' owners from the archive to the disk.
fakeroot sh -ec 'tar -xf "$1/root.tar" --numeric-owner -C "$1/root" && mke2fs -q -t ext4 -d "$1/root" "$1/disk.img" 4G' sh "$work"
cp "$work"/root/boot/vmlinuz-* "$out/kernel"
cp "$work"/root/boot/initrd.img-* "$out/initrd"
mv "$work/disk.img" "$out/disk.img"
