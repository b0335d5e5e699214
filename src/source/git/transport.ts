// What isomorphic-git does over HTTP. It is apart so that it is loaded only when a remote is reached.
export { clone } from 'isomorphic-git';
export { default as http } from 'isomorphic-git/http/node';
