// unpark writes its own path here.
export const PROGRAM: string = 'unpark'
