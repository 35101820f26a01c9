// Prints the OCI configuration of a container with Docker's defaults. It takes the arguments of `in-container`.

import fs from 'node:fs';

/**
 * @typedef {{ caps?: string[], arches?: string[] }} Machine
 * @typedef {{ names: string[], action: string, includes?: Machine, excludes?: Machine }} Rule
 */

const [profile, uid, ...rest] = process.argv.slice(2);
const volumes = rest.slice(0, rest.indexOf('--'));
const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
const capabilities = ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'NET_RAW', 'SETFCAP',
  'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'].map((name) => `CAP_${name}`);

/** Docker keeps a rule or drops it by the container's capabilities and architecture. @param {Rule} rule */
function applies({ includes = {}, excludes = {} }) {
  const isHeld = (/** @type {string} */ name) => capabilities.includes(name);
  return (includes.caps ?? []).every(isHeld) && (includes.arches?.includes(architecture) ?? true)
    && !excludes.caps?.some(isHeld) && !excludes.arches?.includes(architecture);
}

/** @param {string} destination @param {string} type @param {string} options */
const mount = (destination, type, options) => ({ destination, type, source: type === 'bind' ? destination : type, options: options.split(',') });

const { defaultAction, syscalls } = JSON.parse(fs.readFileSync(profile, 'utf8'));
console.log(JSON.stringify({
  ociVersion: '1.0.2',
  root: { path: 'rootfs' },
  process: {
    user: { uid: Number(uid), gid: Number(uid) },
    args: rest.slice(volumes.length + 1),
    env: Object.entries(process.env).map(([name, value]) => `${name}=${value}`),
    cwd: process.cwd(),
    capabilities: { bounding: capabilities, effective: capabilities, permitted: capabilities },
  },
  mounts: [
    mount('/proc', 'proc', 'nosuid,noexec,nodev'),
    mount('/dev', 'tmpfs', 'nosuid,mode=755,size=64m'),
    mount('/dev/pts', 'devpts', 'nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5'),
    mount('/dev/shm', 'tmpfs', 'nosuid,noexec,nodev,mode=1777,size=64m'),
    mount('/dev/mqueue', 'mqueue', 'nosuid,noexec,nodev'),
    mount('/sys', 'sysfs', 'nosuid,noexec,nodev,ro'),
    ...['/etc/hosts', '/etc/resolv.conf', ...volumes].map((path) => mount(path, 'bind', 'rbind')),
  ],
  linux: {
    namespaces: ['mount', 'pid', 'ipc', 'uts'].map((type) => ({ type })),
    maskedPaths: ['/sys/firmware', ...['acpi', 'asound', 'kcore', 'keys', 'latency_stats', 'sched_debug', 'scsi', 'timer_list', 'timer_stats']
      .map((name) => `/proc/${name}`)],
    readonlyPaths: ['bus', 'fs', 'irq', 'sys', 'sysrq-trigger'].map((name) => `/proc/${name}`),
    seccomp: { defaultAction, syscalls: syscalls.filter(applies) },
  },
}));
