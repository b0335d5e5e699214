/** An image's name and tag, without its digest. */
export function splitImage(image: string): { repository: string; tag: string } {
  const [, repository = '', tag = ''] = /^(.*?)(?::([^:/@]+))?(?:@.*)?$/s.exec(image) ?? [];
  return { repository, tag };
}

/** The number that an image's tag starts with: 17 for `17.6-standard-trixie`. */
export function imageMajor(image: unknown): number | undefined {
  const digits = typeof image === 'string' ? /^\d{1,6}/.exec(splitImage(image).tag)?.[0] : undefined;
  return digits === undefined ? undefined : Number(digits);
}
