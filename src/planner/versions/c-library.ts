// PostgreSQL sorts text with the C library, so an index that one library has built can be wrong under another.
import { splitImage } from '../../kube/images.js';

const DEBIAN = { stretch: 9, buster: 10, bullseye: 11, bookworm: 12, trixie: 13, forky: 14 };
const GLIBC = 'glibc';

/** The library, as far as the image's name says. An image that names no system has some glibc. */
function libraryOf(image: string): string {
  const { repository, tag } = splitImage(image);
  if (tag.includes('alpine') || repository.endsWith('/timescaledb')) return 'musl';
  const debian = /debian-(\d+)/.exec(tag)?.[1] ?? Object.entries(DEBIAN).find(([name]) => tag.includes(name))?.[1];
  const redHat = /(?:\b(?:rhel|ubi|centos)|-c(?=\d+s$))(\d+)/.exec(`${tag} ${repository}`)?.[1];
  return debian ? `the glibc of Debian ${debian}` : redHat ? `the glibc of RHEL ${redHat}` : GLIBC;
}

export function changeOfLibrary(fromImage: string, toImage: string): [from: string, to: string] | undefined {
  const [from, to] = [libraryOf(fromImage), libraryOf(toImage)];
  const mayBeSame = [from, to].includes(GLIBC) && from.includes(GLIBC) && to.includes(GLIBC);
  return from === to || mayBeSame ? undefined : [from, to];
}
