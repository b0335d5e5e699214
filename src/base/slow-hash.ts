import { scrypt } from 'node:crypto';

/** For what is stored of values that may hold a password. */
export function slowHashOf(text: string, salt: string): Promise<string> {
  return new Promise((resolve, reject) =>
    scrypt(text, salt, 16, (error, key) => (error ? reject(error) : resolve(`scrypt:${key.toString('hex')}`))),
  );
}
